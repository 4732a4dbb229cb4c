// Written by hand, in place of what ts-proto generates.
// source: shop/order.proto
export const Order = { create: () => ({ id: "" }) };
