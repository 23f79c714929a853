// What a kernel knows of the thread that runs it.
struct thread {
  unsigned long long group;
  unsigned thread;
  void (*barrier)(void);
};
