// A HIP source with no device code at all.
extern "C" int puts(const char *);

int main() { puts(GREETING); }
