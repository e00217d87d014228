#pragma once

// Makes Python's functions and classes of ours.

#include <array>
#include <cstring>
#include <memory>

#include "base/function_ref.h"
#include "python/objects.h"

namespace edgewise::python {

/// What `work` makes, or null with its exception raised in Python.
PyObject* answer(FunctionRef<Object()> work);

template <class T>
struct Instance {
  PyObject header;
  T* value;

  static inline PyTypeObject* type = nullptr;
};

template <class T>
Object instance(std::unique_ptr<T> value) {
  Object object(PyType_GenericAlloc(Instance<T>::type, 0));
  reinterpret_cast<Instance<T>*>(object.get())->value = value.release();
  return object;
}

template <class T>
T& value_of(PyObject* object) {
  if (Py_TYPE(object) != Instance<T>::type) raise(PyExc_TypeError, "an object is of another class");
  return *reinterpret_cast<Instance<T>*>(object)->value;
}

/// `Parameters` are the last of `work`'s, and `own` the first.
template <class... Parameters>
Object called(auto work, PyObject* arguments, auto&... own) {
  const auto with = [&](const auto&... values) { return work(own..., values...); };
  const auto values = from_python<std::tuple<std::decay_t<Parameters>...>>(arguments);
  if constexpr (std::is_void_v<decltype(std::apply(with, values))>) {
    std::apply(with, values);
    return Object::none();
  } else {
    return to_python(std::apply(with, values));
  }
}

template <class Result, class... Parameters>
PyObject* call_function(Result (*work)(Parameters...), PyObject* arguments) {
  return answer([&] { return called<Parameters...>(work, arguments); });
}

template <class Result, class Self, class... Parameters>
PyObject* call_method(Result (*work)(Self&, Parameters...), PyObject* self, PyObject* arguments) {
  return answer([&] {
    return called<Parameters...>(work, arguments, value_of<std::remove_const_t<Self>>(self));
  });
}

template <auto Work>
PyMethodDef function(const char* name) {
  return {name, [](PyObject*, PyObject* arguments) { return call_function(Work, arguments); },
          METH_VARARGS, nullptr};
}

/// `Work` takes the instance first.
template <auto Work>
PyMethodDef method(const char* name) {
  return {name, [](PyObject* self, PyObject* rest) { return call_method(Work, self, rest); },
          METH_VARARGS, nullptr};
}

/// `Make` gives an `instance`. The qualified `name` must outlive the class.
template <class T, auto Make>
void define_class(const Object& module, const char* name, std::vector<PyMethodDef> methods) {
  static std::vector<PyMethodDef> kept = std::move(methods);
  kept.emplace_back();
  const newfunc make = [](PyTypeObject*, PyObject* arguments, PyObject*) {
    return call_function(Make, arguments);
  };
  const destructor drop = [](PyObject* self) {
    delete reinterpret_cast<Instance<T>*>(self)->value;
    PyObject_Free(self);
    Py_DecRef(reinterpret_cast<PyObject*>(Instance<T>::type));
  };
  std::array<PyType_Slot, 4> slots{{{Py_tp_new, reinterpret_cast<void*>(make)},
                                    {Py_tp_dealloc, reinterpret_cast<void*>(drop)},
                                    {Py_tp_methods, kept.data()}}};
  PyType_Spec spec{name, sizeof(Instance<T>), 0, Py_TPFLAGS_DEFAULT, slots.data()};
  PyObject* type = Object(PyType_FromSpec(&spec)).release();
  Instance<T>::type = reinterpret_cast<PyTypeObject*>(type);
  if (PyObject_SetAttrString(module.get(), std::strrchr(name, '.') + 1, type) < 0) {
    throw PythonError();
  }
}

}  // namespace edgewise::python
