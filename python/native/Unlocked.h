//===- Unlocked.h - Lets other Python threads run -------------------------===//

#ifndef LANEFLOW_PYTHON_NATIVE_UNLOCKED_H
#define LANEFLOW_PYTHON_NATIVE_UNLOCKED_H

#include <Python.h>
#include <unistd.h>

namespace laneflow {

/// Releases the GIL. Before 3.14, Python unwinds a daemon thread that wants it
/// back during shutdown, and through a destructor that would abort the process.
class Unlocked {
public:
  Unlocked() = default;
  Unlocked(const Unlocked &) = delete;
  ~Unlocked() {
    try {
      PyEval_RestoreThread(state);
    } catch (...) {
      for (;;)
        pause();
    }
  }

private:
  PyThreadState *state = PyEval_SaveThread();
};

} // namespace laneflow

#endif // LANEFLOW_PYTHON_NATIVE_UNLOCKED_H
