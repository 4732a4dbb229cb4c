export const gross = (pay: number) => pay * 2;
