#include "python/binding.h"

#include "base/diagnostic.h"
#include "base/reflect.h"
#include "base/supervisor.h"
#include "formats/json.h"

namespace edgewise::python {
namespace {

Object with_errors_as_diagnostics(FunctionRef<Object()> work) {
  std::vector<Diagnostic> errors;
  try {
    return work();
  } catch (const Invalid& cause) {
    errors = Error("input-mismatch"_code, cause.what(), "see docs/python.md").diagnostics();
  } catch (const Error& error) {
    errors = error.diagnostics();
  }
  const Object module(PyImport_ImportModule("edgewise.diagnostics"));
  const Object error = call(Object(PyObject_GetAttrString(module.get(), "error_from_json")),
                            to_json(to_document(errors)));
  PyErr_SetObject(Object(PyObject_Type(error.get())).get(), error.get());
  throw PythonError();
}

}  // namespace

PyObject* answer(FunctionRef<Object()> work) {
  try {
    return with_errors_as_diagnostics(work).release();
  } catch (const PythonError&) {
    return nullptr;
  } catch (const Interrupted&) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::out_of_range& cause) {
    PyErr_SetString(PyExc_IndexError, cause.what());
  } catch (const std::exception& cause) {
    PyErr_SetString(PyExc_RuntimeError, cause.what());
  }
  return nullptr;
}

}  // namespace edgewise::python
