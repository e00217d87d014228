#pragma once

// Python's objects through its stable ABI, so that one module serves every version. The binding
// libraries for C++ reach that ABI only in later versions than those of the systems that boards
// ship.

#include <Python.h>
#include <unistd.h>

#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace edgewise::python {

/// Python holds the error.
struct PythonError : std::exception {};

[[noreturn]] inline void raise(PyObject* kind, const char* message) {
  PyErr_SetString(kind, message);
  throw PythonError();
}

/// One reference. All but moving it needs the interpreter's lock.
class Object {
 public:
  /// Takes over what a function of Python's has returned.
  explicit Object(PyObject* made) : pointer_(made) {
    if (made == nullptr) throw PythonError();
  }
  static Object borrowed(PyObject* pointer) {
    Py_IncRef(pointer);
    return Object(pointer);
  }
  static Object none() { return borrowed(Py_None); }

  Object(const Object& other) : pointer_(other.pointer_) { Py_IncRef(pointer_); }
  Object(Object&& other) noexcept : pointer_(other.release()) {}
  Object& operator=(Object other) noexcept {
    std::swap(pointer_, other.pointer_);
    return *this;
  }
  ~Object() { Py_DecRef(pointer_); }

  PyObject* get() const { return pointer_; }
  PyObject* release() { return std::exchange(pointer_, nullptr); }

 private:
  PyObject* pointer_;
};

/// At exit, Python before 3.14 unwinds a daemon thread that asks for the lock. Our destructors need
/// that lock, so the thread waits here for the end, as in later versions.
template <class Take>
auto take_lock(Take take) {
  try {
    return take();
  } catch (...) {
    for (;;) pause();
  }
}

/// Holds the interpreter's lock, on any thread.
class Locked {
 public:
  Locked() = default;
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = take_lock(PyGILState_Ensure);
};

/// Lets other threads run Python meanwhile.
template <class Work>
auto unlocked(Work work) {
  const auto restore = [](PyThreadState* own) { take_lock([=] { PyEval_RestoreThread(own); }); };
  const std::unique_ptr<PyThreadState, decltype(restore)> state(PyEval_SaveThread(), restore);
  return work();
}

template <class T, template <class...> class Template>
constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_a<Template<Arguments...>, Template> = true;

/// A string may be given as `bytes`, since a file's name need not be UTF-8.
template <class T>
T from_python(PyObject* given) {
  if constexpr (std::is_same_v<T, Object>) {
    return Object::borrowed(given);
  } else if constexpr (std::is_same_v<T, bool>) {
    const int truth = PyObject_IsTrue(given);
    if (truth < 0) throw PythonError();
    return truth != 0;
  } else if constexpr (std::is_integral_v<T>) {
    const long long value = PyLong_AsLongLong(Object(PyNumber_Index(given)).get());
    if (!std::in_range<T>(value) || PyErr_Occurred() != nullptr) {
      raise(PyExc_OverflowError, "an integer is out of range");
    }
    return static_cast<T>(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    const double value = PyFloat_AsDouble(given);
    if (PyErr_Occurred() != nullptr) throw PythonError();
    return static_cast<T>(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    const Object bytes =
        PyBytes_Check(given) ? Object::borrowed(given) : Object(PyUnicode_AsUTF8String(given));
    return std::string(PyBytes_AsString(bytes.get()), PyBytes_Size(bytes.get()));
  } else if constexpr (is_a<T, std::optional>) {
    return given == Py_None ? T() : from_python<typename T::value_type>(given);
  } else if constexpr (is_a<T, std::vector>) {
    const Object items(PySequence_Tuple(given));
    T values;
    values.reserve(PyTuple_Size(items.get()));
    for (Py_ssize_t i = 0; i < PyTuple_Size(items.get()); ++i) {
      values.push_back(from_python<typename T::value_type>(PyTuple_GetItem(items.get(), i)));
    }
    return values;
  } else {
    const Object items(PySequence_Tuple(given));
    constexpr Py_ssize_t count = std::tuple_size_v<T>;
    if (PyTuple_Size(items.get()) != count) raise(PyExc_TypeError, "the count of values is wrong");
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return T{from_python<std::tuple_element_t<I, T>>(PyTuple_GetItem(items.get(), I))...};
    }
    (std::make_index_sequence<count>());
  }
}

/// A vector becomes a list, and a pair or a tuple a tuple.
template <class T>
Object to_python(const T& value) {
  if constexpr (std::is_same_v<T, Object>) {
    return value;
  } else if constexpr (std::is_integral_v<T>) {
    return Object(PyLong_FromLongLong(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    return Object(PyFloat_FromDouble(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    return Object(PyUnicode_DecodeUTF8(value.data(), std::ssize(value), "replace"));
  } else if constexpr (is_a<T, std::optional>) {
    return value ? to_python(*value) : Object::none();
  } else if constexpr (is_a<T, std::vector>) {
    Object list(PyList_New(std::ssize(value)));
    for (Py_ssize_t i = 0; i < std::ssize(value); ++i) {
      PyList_SetItem(list.get(), i, to_python(value[i]).release());
    }
    return list;
  } else {
    const auto pack = [](const auto&... items) {
      return PyTuple_Pack(sizeof...(items), to_python(items).get()...);
    };
    return Object(std::apply(pack, value));
  }
}

template <class... Arguments>
Object call(const Object& callable, const Arguments&... arguments) {
  return Object(
      PyObject_CallFunctionObjArgs(callable.get(), to_python(arguments).get()..., nullptr));
}

}  // namespace edgewise::python
