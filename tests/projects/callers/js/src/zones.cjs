function build() {
  return { near: 1 };
}

const ZONES = build();
const commands = { reroute: () => "rerouted", halt() {} };

module.exports = { ZONES, obey: (name) => commands[name]() };
