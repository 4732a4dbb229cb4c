import axios from "axios";

const gateway = axios.create({ baseURL: "/gateway" });

export const fill = (id: string) => gateway.put(`/carts/${id}/items`);
