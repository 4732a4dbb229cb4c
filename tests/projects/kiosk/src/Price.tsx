import { useContext } from "react";
import { money } from "@/lib";
import { Currency } from "./currency";
import styles from "./Price.module.css";

export function Price({ cents }: { cents: number }) {
  return <b className={styles.price}>{money(cents, useContext(Currency))}</b>;
}
