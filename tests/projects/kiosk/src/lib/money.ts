export const money = (cents: number, sign: string) => `${sign}${(cents / 100).toFixed(2)}`;
