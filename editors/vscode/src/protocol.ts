// The parts of the server's documents that the extension reads. docs/json.md and docs/lsp.md describe them.

export interface Failure {
  message: string;
  output: string;
  frames: { file: string; line: number }[];
  at: number | null;
}

export type State =
  | { status: "passed"; duration_ms: number }
  | { status: "failed"; duration_ms: number; failure: Failure | null }
  | { status: "skipped"; reason: string | null }
  | { status: "broken"; failure: Failure }
  | { status: "running" }
  | { status: "stale"; reason: string }
  | { status: "never_run" };

export type Node = {
  name: string;
  label: string;
  parent?: number;
  line: number;
  last_line: number;
  runnable: boolean;
} & (State | { status?: undefined });

export interface FileNodes {
  file: string;
  nodes: Node[];
}

export interface TreeReport {
  trusted: boolean;
  error: { message: string } | null;
  files: FileNodes[];
}

export interface RunRequest {
  targets?: string[];
  since?: string;
  no_cache?: boolean;
  no_rerun_failed?: boolean;
}

export interface RunReport {
  summary: { ran: number; cached: number };
  errors: { message: string }[];
  warnings: string[];
}
