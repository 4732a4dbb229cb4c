const router = require("express").Router();

router.post("/", (_request, response) => response.sendStatus(201));

module.exports = router;
