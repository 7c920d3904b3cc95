// The `baton` command of the wheel. All its code is in the extension module.
int baton_main(int argc, char** argv);

int main(int argc, char** argv) { return baton_main(argc, argv); }
