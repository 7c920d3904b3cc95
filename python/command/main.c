// The `baton` command of the wheel. All its code is in the extension module, which it loads by searching,
// because one wheel serves many versions of Python and the module's folder is named after the version.
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/// From the folder above the scripts to the packages, in each of the layouts that installers use.
static const char* const kLayouts[] = {"lib*/python3*/*-packages", "lib/python", "."};

/// Writes the path of the folder that holds this program, with the characters that `glob` reads escaped.
static void describeOwnFolder(char pattern[static 2 * PATH_MAX]) {
  char path[PATH_MAX] = "";
  const char* end = readlink("/proc/self/exe", path, sizeof path - 1) > 0 ? strrchr(path, '/') : path;
  for (const char* letter = path; letter < end; ++letter) {
    if (strchr("*?[\\", *letter)) *pattern++ = '\\';
    *pattern++ = *letter;
  }
  *pattern = '\0';
}

int main(int argc, char** argv) {
  char folder[2 * PATH_MAX], pattern[3 * PATH_MAX];
  describeOwnFolder(folder);
  for (size_t layout = 0; layout < sizeof kLayouts / sizeof *kLayouts; ++layout) {
    snprintf(pattern, sizeof pattern, "%s/../%s/baton/" BATON_EXTENSION, folder, kLayouts[layout]);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0) continue;
    void* module = dlopen(found.gl_pathv[found.gl_pathc - 1], RTLD_LAZY);
    int (*run)(int, char**) = module ? dlsym(module, "baton_main") : NULL;
    if (run) return run(argc, argv);
    fprintf(stderr, "error: %s\n", dlerror());
    return 2;
  }
  fputs("error: the `baton` package is not beside this command; link to the command rather than copying it\n",
        stderr);
  return 2;
}
