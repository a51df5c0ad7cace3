// Dropped files and folders. They stay in this page's memory, as the server keeps nothing.
import { Problem } from "./requests.js";

const MAX_SHOWN = { query: 48, measure: 600 }; // images; a larger page would be slow

const uploads = new Map();
const limits = () => document.querySelector(".top").dataset;

// Returns the name that the address gives this upload.
export function keep(files) {
  const name = crypto.getRandomValues(new Uint32Array(1))[0].toString(36);
  uploads.set(name, files);
  return name;
}

export async function dropped({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry());
  if (!entries.some((entry) => entry?.isDirectory)) return chosen(files);
  const found = (await Promise.all(entries.filter(Boolean).map(filesIn))).flat();
  return found.sort((one, other) => one.path.localeCompare(other.path));
}

export const chosen = (files) => [...files].map((file) => ({ file, path: file.name }));

async function filesIn(entry) {
  if (entry.isFile) return [{ file: await new Promise(entry.file.bind(entry)), path: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const children = [];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) children.push(...some);
  return (await Promise.all(children.filter(isWanted).map(filesIn))).flat();
}

// DICOM files often have no suffix, or are named by a UID.
function isWanted({ name, isDirectory }) {
  if (/^(\.|__MACOSX$|DICOMDIR$|README$|LICEN[CS]E$)|\.(mask|overlay|density-\w+)\.\w+$/i.test(name)) return false;
  return isDirectory || new RegExp(`^[^.]*$|\\.(\\d+|${limits().suffixes})$`, "i").test(name);
}

// A request body for each folder that may be one exam, and for each image of any other.
export function* bodies(name) {
  const { mb, files: most, upload } = limits();
  const files = uploads.get(name);
  if (!files) throw new Problem("the server keeps no upload, and this page was loaded anew; drop the files again");
  if (!files.length) throw new Problem("the folder holds no images");
  const fits = (some) => some.length <= most && some.reduce((bytes, { file }) => bytes + file.size, 0) <= mb * 1e6;
  let sent = 0;
  for (const folder of Map.groupBy(files, ({ path }) => path.replace(/[^/]*$/, "")).values()) {
    for (const batch of fits(folder) ? [folder] : folder.map((one) => [one])) {
      if (sent >= MAX_SHOWN[upload]) {
        throw new Problem(`the first ${sent} of ${files.length} images are shown; cbir ${upload} takes them all`);
      }
      if (!fits(batch)) throw new Problem(`${batch[0].path} is past the limit of ${mb} MB; raise --max-upload`);
      const body = new FormData();
      for (const { file, path } of batch) body.append("file", file, path);
      sent += batch.length;
      yield body;
    }
  }
}
