import { send } from "./http";

export const find = (words: string) => send(`/products/${words}`);
