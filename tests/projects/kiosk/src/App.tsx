import { useState } from "react";
import { Currency } from "./currency";
import { Price } from "./Price";

export function App() {
  const [count, setCount] = useState(1);
  return (
    <Currency.Provider value="$">
      <button type="button" onClick={() => setCount(count + 1)}>
        <Price cents={count * 250} />
      </button>
    </Currency.Provider>
  );
}
