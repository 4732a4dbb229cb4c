#pragma once

namespace shop {
const char *label();
}
