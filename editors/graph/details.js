// The panel that describes the selected node.
/* exported describeNode, sourceRows, element */

/**
 * @param {string} tag
 * @param {string} text
 */
function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** @param {Shown} node @param {GraphNode[]} nodes @returns {Fact[]} */
function foldFacts(node, nodes) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const step of node.fold?.steps ?? []) counts.set(nodes[step].label, (counts.get(nodes[step].label) ?? 0) + 1);
  const commonest = [...counts].sort((a, b) => b[1] - a[1]);
  return [{ name: "holds", value: commonest.map(([label, count]) => `${count} ${label}`).join(", ") }];
}

/** @param {Shown} node @param {GraphNode[]} nodes @param {Operator | undefined} operator @returns {Fact[]} */
function callFacts(node, nodes, operator) {
  const operands = node.sources.map((source, at) => {
    const { name, label, type, values, errors } = nodes[source];
    return { name: operator?.arguments[at] ?? `operand ${at + 1}`, value: `${name || label} ${type}`, note: errors ?? values };
  });
  const written = Object.entries(node.attributes ?? {}).map(([name, value]) => ({ name, value }));
  const defaults = Object.entries(operator?.defaults ?? {}).filter(([name]) => !Object.hasOwn(node.attributes ?? {}, name));
  return [...operands, ...written, { name: "defaults", value: defaults.map((entry) => entry.join("=")).join(", ") }];
}

/** @param {Shown} node @param {GraphNode[]} nodes */
function timeText(node, nodes) {
  if (node.milliseconds === undefined) return node.timedWithLine ? `counted with line ${node.timedWithLine}` : "";
  const total = nodes.reduce((sum, each) => sum + (each.milliseconds ?? 0), 0);
  return `${durationText(node.milliseconds)} (${total > 0 ? Math.round((100 * node.milliseconds) / total) : 0}%)`;
}

/**
 * @param {Shown} node
 * @param {GraphNode[]} nodes Those of the function, unfolded.
 * @param {GraphData["operators"]} operators
 */
function describeNode(node, nodes, operators) {
  const operator = node.kind === "call" && Object.hasOwn(operators, node.label) ? operators[node.label] : undefined;
  /** @type {Fact[]} */
  const facts = [
    { name: "result", value: node.type, note: nodes[node.index].values },
    { name: "time", value: timeText(node, nodes) },
    { name: "last run", value: node.lastRun },
    { name: "offloaded to", value: node.compiler },
    ...(node.fold ? foldFacts(node, nodes) : callFacts(node, nodes, operator)),
    { name: "layer", value: node.origin },
    { name: "line", value: String(node.line) },
  ];
  const list = document.createElement("dl");
  for (const { name, value, note } of facts.filter((fact) => fact.value)) {
    const description = element("dd", value ?? "", name === "defaults" ? "faint" : "");
    if (note) description.append(element("div", note, "faint"));
    list.append(element("dt", name), description);
  }
  const heading = element("h2", node.name ? `${node.name} = ${node.label}` : node.label);
  return [heading, element("p", node.errors ?? "", "error"), list, element("p", operator?.doc ?? "", "faint")];
}

/**
 * @param {string[]} lines
 * @param {number} line
 */
function sourceRows(lines, line) {
  const first = Math.max(1, line - 2);
  return lines
    .slice(first - 1, line + 2)
    .map((text, at) => element("div", `${String(first + at).padStart(6)}  ${text}`, first + at === line ? "current" : ""));
}
