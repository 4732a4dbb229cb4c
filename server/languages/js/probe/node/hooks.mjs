// Says when a test starts. A reporter hears of that too late if the test never yields.

import Module from "node:module";
import { beforeEach } from "node:test";
import { namer } from "../reports.cjs";
import child from "./child.cjs";

if (child.isWatched) {
  const name = namer();
  beforeEach((test) => {
    const title = Reflect.get(test, "fullName");
    if (title) child.send({ started: [child.file, name([title])] });
  });
  if (!("registerHooks" in Module)) Module.register("./resolver.mjs", import.meta.url, { data: child.file });
}
