//! Which backend gets a request, and which of its proposals.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::time::Duration;

use crate::program::{Chosen, Refusal, Step};
use crate::runtime::{FftBackend, Proposals, Request, Scheme};
use crate::{Error, Result};

/// The most proposals of one backend that are looked at.
pub(crate) const MAX_PROPOSALS: usize = 36;

/// What the backends said to a request.
#[derive(Clone, Default)]
pub(crate) struct Answer {
    pub chosen: Option<Chosen>,
    /// Why each of the others did not get it.
    pub reasons: Vec<String>,
}

/// Puts requests to some backends of a scheme.
pub(crate) struct Chooser<'a> {
    pub scheme: &'a Scheme,
    pub backends: &'a [&'static dyn FftBackend],
    /// The plans that these backends have failed to build.
    pub refusals: &'a [Refusal],
}

fn proposals(
    backend: &'static dyn FftBackend,
    request: &Request,
    scheme: &Scheme,
) -> Result<Proposals<'static>, String> {
    // SAFETY: a proposal goes only into the step whose request this is, in a program for this scheme's device.
    unsafe { backend.propose(request, scheme) }
}

impl Chooser<'_> {
    pub fn answer(&self, request: &Request) -> Answer {
        if self.scheme.names_its_backends() { self.first_that_accepts(request) } else { self.cheapest(request) }
    }

    fn refusal(&self, backend: &dyn FftBackend, request: &Request) -> Option<&Refusal> {
        let Request::Plain(full) = request else { return None };
        self.refusals.iter().find(|old| old.backend == backend.name() && old.full == *full)
    }

    /// The backend's best proposal, or why it has none.
    fn ask(&self, backend: &'static dyn FftBackend, request: &Request) -> Result<Chosen, String> {
        let best = match self.refusal(backend, request) {
            Some(refusal) => Err(refusal.reason.clone()),
            None => {
                proposals(backend, request, self.scheme).and_then(|mut all| all.next().ok_or("it has no design".into()))
            }
        };
        let (backend, what) = (backend.name(), if matches!(request, Request::Plain(_)) { "" } else { " to fuse" });
        best.map(|proposal| Chosen { backend, proposal })
            .map_err(|reason| format!("{backend} declined{what}: {reason}"))
    }

    /// The rule of a scheme whose user has put the backends in order.
    fn first_that_accepts(&self, request: &Request) -> Answer {
        let mut reasons = Vec::new();
        for &backend in self.backends {
            match self.ask(backend, request) {
                Ok(chosen) => return Answer { chosen: Some(chosen), reasons },
                Err(reason) => reasons.push(reason),
            }
            // A backend that would take the problem with no scaling, padding or converting keeps its turn for that.
            if let (Request::Plain(full), None) = (request, self.refusal(backend, request))
                && !full.is_bare()
                && proposals(backend, &Request::Plain(full.stripped().into()), self.scheme).is_ok()
            {
                break;
            }
        }
        Answer { chosen: None, reasons }
    }

    /// The rule of a scheme that names no backends.
    ///
    /// The contest is for aligned operands, so that alignment changes no bit of a result. If the winner needs what the
    /// operands lack, nobody gets the request, and a solver copies them.
    fn cheapest(&self, request: &Request) -> Answer {
        let realigned = match request {
            Request::Plain(full) if full.problem.aligned != [true; 2] => {
                Some(Request::Plain(Arc::new(full.realigned())))
            }
            _ => None,
        };
        let contested = realigned.as_ref().unwrap_or(request);
        let (mut accepted, mut declined, mut reasons) = (Vec::new(), Vec::new(), Vec::new());
        for &backend in self.backends {
            match self.ask(backend, contested).and_then(|chosen| self.unless_reluctant(chosen, contested)) {
                Ok(chosen) => accepted.push((backend, chosen)),
                Err(reason) => {
                    declined.push(backend);
                    reasons.push(reason);
                }
            }
        }
        let costs: Vec<_> = accepted.iter().map(|(_, chosen)| chosen.proposal.seconds).collect();
        let Some(winner) = winner(&costs) else { return Answer { chosen: None, reasons } };
        let (backend, chosen) = accepted.remove(winner);
        if declined.into_iter().any(|rival| self.is_faster_when_helped(rival, contested, &chosen)) {
            return Answer { chosen: None, reasons };
        }
        reasons.extend(accepted.iter().filter_map(|(_, loser)| {
            let time = |chosen: &Chosen| Duration::try_from_secs_f64(chosen.proposal.seconds?).ok();
            let (own, best) = (time(loser)?, time(&chosen)?);
            Some(format!("{} is no faster than {}: about {own:.1?} against {best:.1?}", loser.backend, chosen.backend))
        }));
        let chosen = if realigned.is_some() { self.ask(backend, request) } else { Ok(chosen) };
        Answer { chosen: chosen.map_err(|reason| reasons.push(reason)).ok(), reasons }
    }

    /// A backend that sees a drawback in a plain transform leaves it to one that is precompiled, and to the solvers.
    fn unless_reluctant(&self, chosen: Chosen, request: &Request) -> Result<Chosen, String> {
        match (&chosen.proposal.drawback, request) {
            (Some(drawback), Request::Plain(_)) if self.backends.iter().any(|other| other.is_precompiled()) => {
                Err(format!("{} declined: {drawback}", chosen.backend))
            }
            _ => Ok(chosen),
        }
    }

    /// Whether `rival` would beat `best` if solvers did the padding, scaling and converting for it. Their kernels are
    /// taken to cost as much as its transform.
    fn is_faster_when_helped(&self, rival: &'static dyn FftBackend, request: &Request, best: &Chosen) -> bool {
        let Request::Plain(full) = request else { return false };
        let bare = (!full.is_bare()).then(|| self.ask(rival, &Request::Plain(full.stripped().into())).ok()).flatten();
        let seconds = bare.and_then(|bare| bare.proposal.seconds);
        seconds.zip(best.proposal.seconds).is_some_and(|(own, best)| 2.0 * own < best)
    }
}

/// Of proposals in the order of their backends' ranks, the cheapest, unless one with no cost comes before it.
fn winner(costs: &[Option<f64>]) -> Option<usize> {
    let known = |index: usize| costs[index].filter(|cost| !cost.is_nan());
    let with_cost = (0..costs.len()).filter_map(|index| Some((index, known(index)?)));
    let cheapest = with_cost.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index);
    (0..costs.len()).find(|&index| known(index).is_none() || Some(index) == cheapest)
}

/// Which of its backend's proposals a step takes.
#[derive(Clone, Copy)]
pub(crate) enum Pick<'a> {
    /// That many after the best, or else the last.
    Rank(usize),
    /// The one with this id, or else the best.
    Id(&'a str),
}

/// Asks the backend of `step` again, for the request that the step has now.
pub(crate) fn choose_again(scheme: &Scheme, step: &mut Step, pick: Pick<'_>) -> Result<()> {
    let Some((chosen, request)) = step.request() else { return Ok(()) };
    let backend = scheme.backends().iter().find(|backend| backend.name() == chosen.backend);
    let backend = *backend.expect("a step's backend is one of its scheme's");
    let declined = |reason| Error::Unsupported(format!("{} declined the {request}: {reason}", backend.name()));
    let mut all = proposals(backend, &request, scheme).map_err(declined)?.take(MAX_PROPOSALS);
    let best = all.next().ok_or_else(|| declined("it has no design".into()))?;
    let later = match pick {
        Pick::Rank(rank) => all.take(rank).last(),
        Pick::Id(id) if best.id == id => None,
        Pick::Id(id) => all.find(|proposal| proposal.id == id),
    };
    chosen.proposal = later.unwrap_or(best);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::winner;

    #[test]
    fn cost_decides_unless_a_backend_without_one_ranks_first() {
        assert_eq!(winner(&[]), None);
        assert_eq!(winner(&[Some(2.0), Some(1.0), Some(1.0), None]), Some(1));
        assert_eq!(winner(&[Some(2.0), None, Some(1.0)]), Some(1));
        assert_eq!(winner(&[Some(1.0), Some(f64::NAN), Some(2.0)]), Some(0));
    }
}
