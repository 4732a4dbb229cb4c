#pragma once

namespace shop {
class Cart {
  public:
    void add(int net);
    int total() const { return sum; }

  private:
    int sum = 0;
};
}
