// Recording why a call failed.
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "compiler/runtime/context.h"

static void place_error(BatonError* error, BatonPlace place) {
  error->line = place.line;
  error->column = place.column;
  error->begin = place.begin;
  error->end = place.end;
}

bool baton_fail(BatonContext* context, BatonStatus status, const char* format, ...) {
  BatonError* error = &context->error;
  error->status = status;
  error->file = context->program ? BATON_TEXT(context->program, context->program->source_name) : "";
  place_error(error, context->site ? context->site->place : (BatonPlace){0, 0, 0, 0});
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  return false;
}

bool baton_fail_for_memory(BatonContext* context) {
  return baton_fail(context, kBatonSystemError, "%s",
                    context->heap.fixed_start ? "the context's memory is too small" : "out of memory");
}

/// Makes a check's message the error's, with the shown numbers in place of `{0}`, `{1}` and so on.
static void write_check_message(BatonError* error, const char* pattern, const BatonShown* shown) {
  size_t length = 0;
  while (*pattern && length + 1 < sizeof error->message) {
    const size_t digits = *pattern == '{' && shown->count > 0 ? strspn(pattern + 1, "0123456789") : 0;
    if (digits == 0 || digits > 4 || pattern[digits + 1] != '}') {
      error->message[length++] = *pattern++;
      continue;
    }
    int32_t position = 0;
    while (*++pattern != '}') position = 10 * position + (*pattern - '0');
    ++pattern;
    char* const end = error->message + length;
    const size_t room = sizeof error->message - length;
    position < shown->count ? snprintf(end, room, "%" PRId64, shown->values[position])
                            : snprintf(end, room, "?");
    length += strlen(end);
  }
  error->message[length] = 0;
}

/// It has no line if only the call's place is known.
static BatonPlace place_of_check(const BatonProgram* program, const BatonSite* site,
                                 const BatonCheck* check) {
  const BatonMovedCheck* moved = BATON_ITEMS(BatonMovedCheck, program, site->moved_checks);
  for (uint32_t i = 0; i < site->moved_checks.count; ++i) {
    if (memcmp(&moved[i].in_kernel, &check->place, sizeof check->place) == 0) return moved[i].at_site;
  }
  return site->owns_checks ? check->place : (BatonPlace){0, 0, 0, 0};
}

bool baton_fail_check(BatonContext* context, const BatonSite* site, BatonList checks, int32_t number) {
  baton_enter_site(context, site);
  // Threads may fail different checks, and the numbers belong to the first.
  const BatonShown shown = context->shown;
  context->shown = (BatonShown){0};
  if (shown.check) number = shown.check;
  if (number < 1 || (uint32_t)number > checks.count)
    return context->error.status == kBatonOk && baton_fail_for_memory(context);
  const BatonCheck* check = BATON_ITEMS(BatonCheck, context->program, checks) + number - 1;
  baton_fail(context, kBatonProgramError, "%s", "");
  write_check_message(&context->error, BATON_TEXT(context->program, check->message), &shown);
  const BatonPlace place = place_of_check(context->program, site, check);
  if (place.line) place_error(&context->error, place);
  return false;
}

__attribute__((format(printf, 2, 3))) static void append_text(BatonTypeText* type, const char* format, ...) {
  const size_t length = strlen(type->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(type->text + length, sizeof type->text - length, format, arguments);
  va_end(arguments);
}

static void append_dtype(BatonTypeText* type, DLDataType dtype) {
  static const char* const kFamilies[] = {"int", "uint", "float", "handle", "bfloat", "complex"};
  if (dtype.code == kBatonBoolCode) {
    append_text(type, "bool");
  } else {
    append_text(type, "%s%d", dtype.code < kBatonBoolCode ? kFamilies[dtype.code] : "custom", dtype.bits);
  }
  if (dtype.lanes != 1) append_text(type, "x%d", dtype.lanes);
}

BatonTypeText baton_type_text(DLDataType dtype, const int64_t* shape, int32_t rank) {
  BatonTypeText type = {""};
  for (int32_t axis = 0; axis < rank; ++axis) {
    append_text(&type, "%s", axis ? ", " : "Tensor[(");
    if (shape[axis] < 0) {
      append_text(&type, "?");
    } else {
      append_text(&type, "%" PRId64, shape[axis]);
    }
  }
  if (rank > 0) append_text(&type, "), ");
  append_dtype(&type, dtype);
  if (rank > 0) append_text(&type, "]");
  return type;
}
