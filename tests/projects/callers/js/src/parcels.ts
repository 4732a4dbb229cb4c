import { gross as withTare } from "./weights";

export class Parcel {
  constructor(private net: number) {}

  cost() {
    return withTare(this.net) * 3;
  }

  label(withTare = "parcel") {
    return withTare;
  }
}

export class Letter {
  cost = () => 1;
}

export const bill = (item: { cost(): number }) => item.cost();

export default function freight(net: number) {
  return withTare(net) * 10;
}
