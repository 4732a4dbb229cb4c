#include "engine/queue.hpp"

int waiting_minutes(int people) { return people * 2; }
