import { expect, test } from "vitest";
import query from "../../graphql/product.graphql";

test("query", () => expect(query).toContain("...Price"));
