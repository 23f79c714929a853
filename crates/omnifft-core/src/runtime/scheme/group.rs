//! The devices of a scheme, and how much of their memory a call may take.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::Scheme;
use crate::runtime::{OpenDevice, Stream, open_device};
use crate::support::capacity::check_host_capacity;
use crate::{Result, invalid};

/// The queues that work on chunks on each device. With the fewest, one can upload, one compute and one download. More help where
/// there are cores for them, since one thread cannot copy as fast as the bus.
pub(crate) const MIN_LANES: usize = 3;
pub(crate) const LANES: usize = 8;

/// Each device is a few threads.
const MAX_DEVICES: usize = 64;

pub(super) struct DeviceGroup {
    /// In the order given. The first is the scheme's own.
    pub devices: Vec<Arc<OpenDevice>>,
    /// [`LANES`] streams for each device, made on first use.
    streams: OnceCell<Vec<Arc<Stream>>>,
}

impl DeviceGroup {
    pub fn new(devices: Vec<Arc<OpenDevice>>) -> Arc<Self> {
        Arc::new(Self { devices, streams: OnceCell::new() })
    }

    pub fn idle_bytes(&self) -> usize {
        self.streams.get().into_iter().flatten().map(|stream| stream.idle_bytes()).sum()
    }
}

impl Scheme {
    /// This scheme with more devices of its kind.
    pub(super) fn joined_by(&self, indices: &[usize]) -> Result<Self> {
        if indices.len() >= MAX_DEVICES {
            return Err(invalid!("a scheme has at most {MAX_DEVICES} devices, got {}", indices.len() + 1));
        }
        let others = indices.iter().map(|&index| Ok(open_device(self.device_kind(), index)?.device.clone()));
        let devices = [Ok(self.0.stream.device.clone())].into_iter().chain(others).collect::<Result<_>>()?;
        Ok(self.with(|settings| settings.group = DeviceGroup::new(devices)))
    }

    /// This GPU scheme with a limit on the memory that a call on host data takes on each device, for its copies
    /// of that data and for its scratch. Larger host data streams through in chunks. Without a limit, that happens
    /// when the data is too large for the device.
    pub fn with_memory_limit(&self, bytes: usize) -> Result<Self> {
        if self.is_host() {
            return Err(invalid!("only a device with memory of its own takes a memory limit, and {self} has none"));
        }
        if bytes == 0 {
            return Err(invalid!("a memory limit cannot be 0"));
        }
        Ok(self.with(|settings| settings.memory_limit = Some(bytes)))
    }

    /// The limit that [`with_memory_limit`](Self::with_memory_limit) set.
    pub fn memory_limit(&self) -> Option<usize> {
        self.0.memory_limit
    }

    /// How many devices the scheme names.
    #[inline]
    pub fn device_count(&self) -> usize {
        self.0.group.devices.len()
    }

    pub(crate) fn has_device(&self, identity: (&str, usize)) -> bool {
        self.0.group.devices.iter().any(|device| (device.kind, device.index) == identity)
    }

    /// The memory that one call may take for each time that a device is named.
    pub(crate) fn memory_budget(&self) -> usize {
        let devices = &self.0.group.devices;
        let share = |device: &Arc<OpenDevice>| {
            // The driver and the plans' tables need some too.
            let own = device.device.memory().map_or(usize::MAX, |bytes| bytes / 8 * 7);
            own.min(self.0.memory_limit.unwrap_or(own))
                / devices.iter().filter(|other| Arc::ptr_eq(other, device)).count()
        };
        devices.iter().map(share).min().unwrap_or(0)
    }

    /// An error if neither the device nor the host could ever hold `bytes`.
    pub(crate) fn check_capacity(&self, bytes: usize) -> Result<()> {
        if !self.is_host() && bytes <= self.memory_budget() { Ok(()) } else { check_host_capacity(bytes) }
    }

    /// [`LANES`] plain schemes for each device, which count in this one's stats.
    pub(crate) fn lanes(&self) -> Result<Vec<Self>> {
        let DeviceGroup { devices, streams } = &*self.0.group;
        let open =
            || devices.iter().flat_map(|device| (0..LANES).map(|_| Stream::new(device))).collect::<Result<Vec<_>>>();
        let piece_bytes = self.piece_bytes().min(self.memory_budget() / (8 * MIN_LANES));
        let lane = |stream: &Arc<Stream>| {
            self.with(|settings| {
                (settings.stream, settings.group) = (stream.clone(), DeviceGroup::new(vec![stream.device.clone()]));
                settings.piece_bytes = settings.memory_limit.take().map(|_| piece_bytes).or(settings.piece_bytes);
                settings.strict = false;
            })
        };
        Ok(streams.get_or_try_init(open)?.iter().map(lane).collect())
    }
}
