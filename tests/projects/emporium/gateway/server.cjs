const express = require("express");
const carts = require("./carts.cjs");

const app = express();
app.use("/gateway/carts", carts);
app.use("/gateway/sessions", require("./sessions.cjs"));
app.listen(8080);
