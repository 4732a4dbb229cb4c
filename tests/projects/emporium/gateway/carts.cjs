const router = require("express").Router();

router.put("/:id/items", (request, response) => response.json({ id: request.params.id }));

module.exports = router;
