#include <opus/opus.hpp>
