#include "shop/label.h"

namespace shop {
const char *label() { return "tea"; }
}
