export function tool(name, description = "", properties = {}) {
  return { definition: { name, description, inputSchema: { type: "object", properties } } };
}

export const servers = [
  {
    name: "files",
    tools: [
      tool("read_file", "Read the contents of a file.", { encoding: { enum: ["utf8", "base64"] } }),
      tool("write_file", "Write text to a file."),
      tool("delete_file", "Delete a file for good."),
      tool("create_directory", "Create a directory. Parents are created as needed."),
      tool("get_file_info", "Get the size and dates of a file."),
    ],
  },
  {
    name: "code-host",
    description: "Repositories on GitHub",
    tools: [
      tool("createIssue", "Create an issue in a repository."),
      tool("getIssue", "Get an issue of a repository."),
      tool("listIssues", "List the issues of a repository."),
      tool("closeIssue", "Close an issue."),
      tool("merge_pull_request", "Merge a pull request."),
      tool("add_webhook", "Register a webhook."),
    ],
  },
  {
    name: "office",
    instructions: "Also keeps the payroll.",
    tools: [
      tool("send_email", "Send an email."),
      tool("query_database", "Run SQL."),
      tool("résumé_parse", "Parse a CV."),
    ],
  },
  {
    name: "world",
    tools: [
      tool("tq", "查询城市的天气预报"),
      tool("yoyaku", "レストランを予約します"),
      tool("perevod", "Переводит документы на другой язык"),
      tool("gyeolje", "결제를 취소합니다"),
    ],
  },
];

export async function namesFound(search, list, query, options = {}) {
  return (await search.search(list, query, { limit: 5, ...options })).map((hit) => hit.tool.definition.name);
}
