export * from "./money";
export { slug } from "./slug";
