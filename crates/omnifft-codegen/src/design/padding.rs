//! Lays out shared memory for the exchange between two stages, by counting bank conflicts.

use super::pass::{Geometry, Role, Stage, Workload};
use super::score::max_pitch;

/// The bytes that shared memory serves at once.
pub(super) const BANK_BYTES: usize = 128;

/// The threads whose accesses are counted.
const SAMPLE: usize = 128;

/// Element `a` of a line is at `line·pitch + a + (a / block)·gap`.
///
/// A block holds whole butterflies of the writer and divides the reader's stride, so the values of
/// one butterfly are a constant distance apart on both sides.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Padding {
    pub block: usize,
    pub gap: usize,
    pub pitch: usize,
}

impl Padding {
    pub fn position(&self, element: usize) -> usize {
        element + element / self.block * self.gap
    }

    pub fn choose(task: &Workload, geometry: &Geometry, writer: &Stage, reader: &Stage) -> Self {
        let banks = BANK_BYTES / task.size * (1 + usize::from(geometry.split));
        let step = writer.write_step();
        let butterfly = step * writer.width;
        let sample = |stage: &Stage, element: &dyn Fn(usize) -> usize| -> Vec<(usize, usize)> {
            let split = |id| match stage.columns {
                true => (id % geometry.lines, id / geometry.lines),
                false => (id / stage.count, id % stage.count),
            };
            (0..SAMPLE.min(stage.count * geometry.lines)).map(split).map(|(line, item)| (line, element(item))).collect()
        };
        let sides = [sample(writer, &|item| item / step * butterfly + item % step), sample(reader, &|item| item)];

        let between_butterflies = [writer, reader].iter().all(|stage| matches!(stage.role, Role::Butterfly { .. }));
        let fits = |&block: &usize| between_butterflies && reader.count.is_multiple_of(block);
        let blocks = [1, 2, 4, 8].map(|count| count * butterfly).into_iter().filter(fits);
        let shapes =
            [(task.len, 0)].into_iter().chain(blocks.flat_map(|block| (1..banks).map(move |gap| (block, gap))));
        let (mut fewest, mut best) = (usize::MAX, Self { block: task.len, gap: 0, pitch: task.len });
        for (block, gap) in shapes {
            let mut padding = Self { block, gap, pitch: 0 };
            let least = padding.position(task.len - 1) + 1;
            let padded = |&(line, at): &(usize, usize)| (line, padding.position(at));
            let positions = sides.each_ref().map(|places| Vec::from_iter(places.iter().map(padded)));
            for pitch in (least..=max_pitch(task)).take(if geometry.lines == 1 { 1 } else { banks }) {
                padding.pitch = pitch;
                let turns = |places: &[(usize, usize)]| {
                    let mut users = [0u8; BANK_BYTES / 4];
                    places.iter().for_each(|&(line, at)| users[(line * pitch + at) & (banks - 1)] += 1);
                    usize::from(users.into_iter().max().unwrap_or(0))
                };
                let conflicts =
                    positions.iter().flat_map(|places| places.chunks(banks)).map(|places| turns(places) - 1).sum();
                if conflicts == 0 {
                    return padding;
                }
                if conflicts < fewest {
                    (fewest, best) = (conflicts, padding);
                }
            }
        }
        best
    }
}
