const BASE = "/api";

export const order = (id: string) => fetch(`${BASE}/orders/${id}`);
export const user = (name: string) => fetch(`${BASE}/users/${encodeURIComponent(name)}?full=1`);
export const report = (year: number) => fetch(`/office/reports/${year}`);
export const level = (item: string) => fetch(`http://localhost:8081/stock/levels/${item}`);
export const suggest = () => fetch("/search/suggest");
