// Renders openapi.json as an API reference page.
import { createElement } from "./elements.js";

const openApi = await (await fetch("openapi.json")).json();

const getSchemaName = (schema) => schema.$ref.split("/").pop();
const renderInlineCode = (text = "") =>
  text.split("`").map((part, index) => (index % 2 ? createElement("code", {}, part) : part));

/** Returns the object schema that `schema` refers to, or is a list of. */
function resolveObjectSchema(schema) {
  if (schema.$ref) return openApi.components.schemas[getSchemaName(schema)];
  return schema.properties ? schema : resolveObjectSchema(schema.items ?? schema.anyOf[0]);
}

function formatType(schema) {
  if (schema.$ref) return `{${Object.keys(resolveObjectSchema(schema).properties).join(", ")}}`;
  if (schema.anyOf)
    return schema.anyOf
      .filter((option) => option.type !== "null")
      .map(formatType)
      .join(" | ");
  if (schema.enum) return schema.enum.join(" | ");
  if (schema.format === "binary") return "file";
  return schema.items ? `${formatType(schema.items)}[]` : schema.type;
}

function createTable(title, rows) {
  const createCell = (text) => createElement("td", {}, ...renderInlineCode(text));
  const createRow = (cells) => createElement("tr", {}, ...cells.map(createCell));
  return [createElement("h3", {}, title), createElement("table", {}, ...rows.map(createRow))];
}

function buildFieldRows(schema, isRequest) {
  const { properties, required = [] } = resolveObjectSchema(schema);
  const names = new Set([...required, ...Object.keys(properties)]);
  return [...names].map((name) => [
    `\`${name}\`${isRequest && required.includes(name) ? " (required)" : ""}`,
    formatType(properties[name]),
    properties[name].description,
  ]);
}

function createEndpointSection(path, method, { description, requestBody, responses }) {
  const { 200: successResponse, ...errorResponses } = responses;
  const children = [createElement("h2", {}, `${method.toUpperCase()} ${path}`)];
  children.push(createElement("p", {}, ...renderInlineCode(description)));
  if (requestBody) {
    const [{ schema }] = Object.values(requestBody.content);
    const title = `Request: ${Object.keys(requestBody.content).join(", ")}`;
    children.push(...createTable(title, buildFieldRows(schema, true)));
  }
  const { schema } = successResponse.content["application/json"];
  const title = schema.items ? "Response: a list of" : "Response";
  children.push(...createTable(title, buildFieldRows(schema, false)));
  const errorRows = Object.entries(errorResponses).map(([status, response]) => [
    status,
    "{error}",
    response.description,
  ]);
  if (errorRows.length) children.push(...createTable("Errors", errorRows));
  return createElement("section", { className: "pane" }, ...children);
}

for (const [path, methods] of Object.entries(openApi.paths)) {
  for (const [method, operation] of Object.entries(methods)) {
    document.querySelector("main").append(createEndpointSection(path, method, operation));
  }
}
