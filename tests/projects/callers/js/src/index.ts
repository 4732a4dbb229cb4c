export * as incomes from "./incomes";
export * from "./parcels";
export { gross as weigh } from "./weights";
