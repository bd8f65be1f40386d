import "./fused.js";
import "./lists.js";
import "./older.js";
import "./random.js";
import "./variables.js";

export { findTranslation, translatedOps } from "./translation.js";
