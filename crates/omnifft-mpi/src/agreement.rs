//! Gives a collective call the same outcome on every rank.
//!
//! Every call opens with the same reduction on the user's communicator, whatever the call is. Ranks that are in
//! different calls therefore still meet, and find out.

use mpi::collective::SystemOperation;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};
use omnifft::{Error, Result};

/// The words of a call's description that are compared. Every valid call's fits.
const WORDS: usize = 32;

/// Gives each rank its own `result` if all have succeeded, and otherwise the error of the lowest rank that failed.
///
/// Every rank must call it. A rank that returns early from work of its own leaves the others waiting in their next
/// collective call, so pass such work through here first.
///
/// ```no_run
/// # use omnifft_mpi::mpi;
/// # let universe = mpi::initialize().unwrap();
/// # let world = universe.world();
/// let scheme: omnifft::Scheme = omnifft_mpi::all_ok(&world, "cuda".parse())?;
/// # Ok::<(), omnifft::Error>(())
/// ```
pub fn all_ok<R>(communicator: &impl Communicator, result: Result<R>) -> Result<R> {
    agree(communicator, "all_ok", result)
}

/// Whether collective calls can be made at all. No other rank can be told if not, but they all find the same.
pub(crate) fn check_usable(communicator: &dyn Communicator) -> Result<()> {
    if !mpi::environment::is_initialized() || mpi::environment::is_finalized() {
        return Err(Error::unavailable("MPI", "it is not running; call mpi::initialize, and keep its universe alive"));
    }
    if communicator.test_inter() {
        return Err(Error::InvalidArgument("the ranks must be one group; merge the inter-communicator first".into()));
    }
    Ok(())
}

/// [`all_ok`], which also fails unless every rank describes its `call` in the same words.
pub(crate) fn agree<R>(communicator: &dyn Communicator, call: &str, result: Result<R>) -> Result<R> {
    check_usable(communicator)?;
    // The ranks have the same words if the least of each is also the greatest, which is the least complement.
    let (mut own, mut least) = ([0i64; 2 * WORDS + 1], [0i64; 2 * WORDS + 1]);
    let (words, complements) = own.split_at_mut(WORDS);
    bytemuck::cast_slice_mut(words).iter_mut().zip(call.bytes()).for_each(|(place, byte)| *place = byte);
    complements.iter_mut().zip(words).for_each(|(complement, word)| *complement = !*word);
    own[2 * WORDS] = if result.is_err() { communicator.rank().into() } else { i64::MAX };
    communicator.all_reduce_into(&own[..], &mut least[..], SystemOperation::min());

    if (0..WORDS).any(|at| least[at] != !least[WORDS + at]) {
        return Err(disagreement(communicator, call));
    }
    let Ok(failed) = i32::try_from(least[2 * WORDS]) else { return result };
    let json = result.err().and_then(|error| serde_json::to_string(&error).ok()).unwrap_or_default();
    let json = broadcast(communicator, failed, &json);
    Err(on_rank(serde_json::from_str(&json).unwrap_or(Error::Unsupported(json)), failed))
}

/// Names the first rank whose call is not that of rank 0.
fn disagreement(communicator: &dyn Communicator, call: &str) -> Error {
    let first = broadcast(communicator, 0, call);
    let (own, mut rank) = (if call == first { i32::MAX } else { communicator.rank() }, 0);
    communicator.all_reduce_into(&own, &mut rank, SystemOperation::min());
    let other = broadcast(communicator, rank, call);
    Error::InvalidArgument(format!("the ranks disagree: rank 0 asks for {first}, but rank {rank} for {other}"))
}

/// The `text` of rank `root`.
fn broadcast(communicator: &dyn Communicator, root: i32, text: &str) -> String {
    let (root, mut bytes) = (communicator.process_at_rank(root), text.as_bytes().to_vec());
    let mut len = bytes.len().min(i32::MAX as usize);
    root.broadcast_into(&mut len);
    bytes.resize(len, 0);
    root.broadcast_into(&mut bytes[..]);
    String::from_utf8_lossy(&bytes).into()
}

/// The same kind of error, saying where it happened.
fn on_rank(mut error: Error, rank: i32) -> Error {
    match &mut error {
        Error::InvalidArgument(text)
        | Error::Unsupported(text)
        | Error::Unavailable { reason: text, .. }
        | Error::File { reason: text, .. } => *text = format!("on rank {rank}, {text}"),
        Error::OutOfMemory { device: name, .. }
        | Error::TransferRefused { scheme: name, .. }
        | Error::Vendor { call: name, .. }
        | Error::Compile { compiler: name, .. } => *name = format!("{name} on rank {rank}"),
        _ => {}
    }
    error
}
