//! The plan cache, the default scheme, and tracing.

use std::sync::{Arc, Mutex};

use omnifft::{Array, Complex32, Plan, Scheme, cache, fft};
use omnifft_tests::{Outcome, Tests, add, assert_close};
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

pub fn add(tests: &mut Tests) {
    add!(tests, once: the_key_has_every_field, the_default_scheme_can_be_set);
    add!(tests, ["cpu"]: planning_has_a_span, functions_share_the_cache, a_cycle_just_too_long_mostly_hits);
    add!(tests, all: a_plan_outlives_the_cache);
}

fn the_key_has_every_field() -> Outcome {
    cache::clear();
    for expected in [(0, 2), (2, 0)] {
        for text in ["cpu:1", "cpu:2", "radix2:1", "mirror:0"] {
            let scheme: Scheme = text.parse()?;
            for batch in [2, 3] {
                let mut data = vec![Complex32::ZERO; 16 * batch];
                Plan::<Complex32>::builder(16).batch(batch).scheme(&scheme).lazy().build()?.fft_in_place(&mut data)?;
            }
            assert_eq!((scheme.stats().plan_hits, scheme.stats().plan_misses), expected, "{text}");
        }
    }
    assert_eq!(cache::info().entries, 8);
    Ok(())
}

fn a_plan_outlives_the_cache(_: &Scheme) -> Outcome {
    let (plan, mut spectrum) = (Plan::<f64>::new(3)?, Array::zeros(2)?);
    cache::clear();
    plan.fft(&Array::from_data(&[1.0, 0.0, 0.0])?, &mut spectrum)?;
    assert_close(&spectrum, &[1.0; 2], 3);
    assert_eq!((cache::info().entries, cache::info().bytes), (0, 0));
    Ok(())
}

fn functions_share_the_cache(scheme: &Scheme) -> Outcome {
    let calls = |count: usize| (0..count).try_for_each(|_| fft::rfft(&[1.0; 8]).map(drop));
    let lookups = || (scheme.stats().plan_hits, scheme.stats().plan_misses);
    let before = cache::info();
    cache::clear();
    calls(5)?;
    assert_eq!((lookups(), cache::info().hits - before.hits), ((4, 1), 4));
    cache::clear();
    calls(5)?;
    assert_eq!(lookups(), (8, 2));

    // A plan that is in use stays while others come and go, and none stays without room.
    cache::set_limits(2, before.max_bytes);
    let outcome = (9..13).try_for_each(|len| fft::rfft(&vec![1.0; len]).and_then(|_| calls(3)));
    let with_room = lookups().1;
    cache::set_limits(0, before.max_bytes);
    let outcome = outcome.and_then(|()| calls(3));
    cache::set_limits(before.max_entries, before.max_bytes);
    assert_eq!((with_room, lookups().1), (6, 9));
    Ok(outcome?)
}

fn a_cycle_just_too_long_mostly_hits(scheme: &Scheme) -> Outcome {
    let lens = 1..=cache::info().max_entries + 4;
    let round = || lens.clone().try_for_each(|len| fft::fft(&vec![Complex32::ONE; len]).map(drop));
    cache::clear();
    round()?;
    let before = scheme.stats().plan_misses;
    (0..4).try_for_each(|_| round())?;
    let misses = scheme.stats().plan_misses - before;
    assert!(misses < 100, "{misses} of {}", 4 * lens.count());
    Ok(())
}

fn the_default_scheme_can_be_set() -> Outcome {
    let previous = Scheme::current()?;
    Scheme::set_default(&"radix2:3".parse()?);
    let elsewhere = std::thread::spawn(|| fft::fft(&[1.0])).join().unwrap()?;
    let here = fft::fft(&[1.0]);
    Scheme::set_default(&previous);
    assert_eq!(here?.scheme().to_string(), "radix2:3");
    assert_eq!(fft::fft(&[1.0])?.scheme().to_string(), previous.to_string());
    assert_eq!(elsewhere.scheme().to_string(), "radix2:3");
    Ok(())
}

struct SpanNames(Arc<Mutex<Vec<&'static str>>>);

impl<S: tracing::Subscriber> Layer<S> for SpanNames {
    fn on_new_span(&self, span: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        self.0.lock().unwrap().push(span.metadata().name());
    }
}

fn planning_has_a_span(_: &Scheme) -> Outcome {
    cache::clear();
    let names = Arc::default();
    let subscriber = tracing_subscriber::registry().with(SpanNames(Arc::clone(&names)));
    tracing::subscriber::with_default(subscriber, || fft::rfft(&[0.0; 8]).and(fft::rfft(&[1.0; 8])))?;
    assert_eq!(*names.lock().unwrap(), ["plan"]);
    Ok(())
}
