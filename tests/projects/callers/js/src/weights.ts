export function gross(net: number) {
  return net + 2;
}

export const unused = () => 0;
