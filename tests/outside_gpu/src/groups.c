// Runs work groups one after another. Each thread of a group is a coroutine, and a barrier hands over to the next.
#include <ucontext.h>

typedef void kernel(const struct thread*, void* const*);

static ucontext_t scheduler, contexts[THREADS];
static char stacks[THREADS][1 << 18];
static struct thread current;
static unsigned finished;
static kernel* entry;
static void* const* parameters;

static void barrier(void) { swapcontext(&contexts[current.thread], &scheduler); }

static void start(void) {
  entry(&current, parameters);
  finished++;
}

// Returns 0 if only some threads of a group reach a barrier.
int run(kernel* function, void* const* values, unsigned long long groups, unsigned threads) {
  entry = function, parameters = values, current.barrier = barrier;
  for (current.group = 0; current.group < groups; current.group++) {
    for (unsigned thread = 0; thread < threads; thread++) {
      ucontext_t* context = &contexts[thread];
      getcontext(context);
      context->uc_stack.ss_sp = stacks[thread];
      context->uc_stack.ss_size = sizeof stacks[thread];
      context->uc_link = &scheduler;
      makecontext(context, start, 0);
    }
    for (finished = 0; finished == 0;) {
      for (current.thread = 0; current.thread < threads; current.thread++) {
        swapcontext(&scheduler, &contexts[current.thread]);
      }
    }
    if (finished != threads) return 0;
  }
  return 1;
}
