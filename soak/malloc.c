// An addon whose one function gives the bytes that malloc has handed out and not got back. Node has no such gauge.
#include <malloc.h>

// Not every Node comes with its headers.
int napi_create_double(void *env, double number, void **result);
int napi_create_function(void *env, const char *name, size_t length, void *(*call)(void *, void *), void *data,
                         void **result);

static void *bytes_in_use(void *env, void *call) {
  struct mallinfo2 info = mallinfo2();
  void *bytes = NULL;
  napi_create_double(env, info.uordblks + info.hblkhd, &bytes);
  return bytes;
}

void *napi_register_module_v1(void *env, void *exports) {
  void *function = NULL;
  napi_create_function(env, NULL, 0, bytes_in_use, NULL, &function);
  return function;
}
