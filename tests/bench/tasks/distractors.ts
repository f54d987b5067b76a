import { integer, type InventedServer, oneOf, pageSize, text, tool } from "./invented-server.ts";

const nothing = () => "No results.";

/** Servers that no task needs, with words that the tasks use too. */
export const DISTRACTORS: InventedServer[] = [
  {
    name: "markets",
    description: "Stock prices, company filings and exchange rates",
    tools: [
      tool("get_stock_price", "Get the latest price of a stock.", { ticker: text() }, nothing),
      tool(
        "get_price_history",
        "Get daily open, high, low and close prices for a date range.",
        { ticker: text(), from: text(), to: text() },
        nothing,
      ),
      tool(
        "list_filings",
        "List a company's filings, such as annual reports with total revenue.",
        { ticker: text(), "limit?": pageSize(10, 100) },
        nothing,
      ),
      tool(
        "convert_amount",
        "Convert an amount between currencies.",
        { amount: integer(), from: text(), to: text() },
        nothing,
      ),
    ],
  },
  {
    name: "arena",
    description: "Player and match statistics for online games",
    tools: [
      tool("search_players", "Search for players by name.", { name: text() }, nothing),
      tool(
        "list_matches",
        "List a player's recent matches with total score and status.",
        { player_id: text(), "page?": integer() },
        nothing,
      ),
      tool("get_inventory", "Get the items in a player's inventory.", { player_id: text() }, nothing),
      tool("get_leaderboard", "Get the top players of a region.", { region: oneOf("eu", "us", "asia") }, nothing),
    ],
  },
  {
    name: "browser",
    description: "Drive a web browser: navigate, click, type and take screenshots",
    tools: [
      tool("navigate", "Navigate to a URL.", { url: text() }),
      tool("new_page", "Create a new page.", { "url?": text() }),
      tool("open_devtools", "Open the developer tools for the current page.", {}),
      tool("click", "Click an element.", { selector: text() }),
      tool("read_console_logs", "Read the errors and logs of the page's console.", {}, nothing),
      tool("screenshot", "Take a screenshot of the page.", { "full_page?": { type: "boolean" } }),
    ],
  },
  {
    name: "weather",
    description: "Forecasts and weather alerts",
    tools: [
      tool("get_forecast", "Get the forecast for a city.", { city: text(), "days?": pageSize(3, 14) }, nothing),
      tool("list_alerts", "List the open weather alerts of a region.", { region: text() }, nothing),
    ],
  },
  {
    name: "music",
    description: "Search a music catalog and manage playlists",
    tools: [
      tool("search_tracks", "Search for tracks by title or artist.", { query: text() }, nothing),
      tool("list_playlists", "List the user's playlists.", { "offset?": integer() }, nothing),
      tool("add_to_playlist", "Add a track to a playlist.", { playlist_id: text(), track_id: text() }),
    ],
  },
  {
    name: "maps",
    description: "Geocoding, places and directions",
    tools: [
      tool("geocode", "Turn an address into coordinates.", { address: text() }, nothing),
      tool(
        "search_places",
        "Search for places, such as shops or warehouses, near a location.",
        { query: text(), near: text() },
        nothing,
      ),
      tool(
        "get_directions",
        "Get the route, distance and duration between two places.",
        { from: text(), to: text() },
        nothing,
      ),
    ],
  },
  {
    name: "papers",
    description: "Search and read academic papers",
    tools: [
      tool(
        "search_papers",
        "Search papers by keyword, author or year.",
        { query: text(), "limit?": pageSize(10, 50) },
        nothing,
      ),
      tool("read_paper", "Read a paper as Markdown.", { id: text() }, nothing),
      tool("list_citations", "List the papers that cite one.", { id: text() }, nothing),
    ],
  },
];
