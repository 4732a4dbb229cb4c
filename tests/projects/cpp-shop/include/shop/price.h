#pragma once

namespace shop {
int price(int net);
}
