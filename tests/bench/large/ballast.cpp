// Debug information for many types, and no symbol, so that it can be linked any number of times.
#include <filesystem>
#include <future>
#include <random>
#include <regex>
