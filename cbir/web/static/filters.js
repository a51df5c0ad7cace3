// The toolbar shows the filters of the address, and gives the address new ones.
export const FILTERS = ["where", "k", "exclude_own_patient", "pixel_size"];

export function showFilters(form, options, searching) {
  const [typed, ...extra] = form.querySelectorAll(".typed");
  const conditions = options.getAll("where");
  for (const label of form.querySelectorAll(".searching")) label.hidden = label.control.disabled = !searching;
  for (const field of form.querySelectorAll("[name]:not([name=where])")) {
    if (field.type === "checkbox") field.checked = options.has(field.name);
    else field.value = options.get(field.name) ?? "";
  }
  for (const menu of form.querySelectorAll("select[name=where]:enabled")) {
    const place = conditions.findIndex((condition) => [...menu.options].some(({ value }) => value === condition));
    menu.value = place < 0 ? "" : conditions.splice(place, 1)[0];
  }
  if (!typed) return;
  // What no menu has goes in the text fields, and one more is left empty for a further condition.
  const fields = [typed, ...extra];
  while (fields.length <= conditions.length) {
    fields.at(-1).after(typed.cloneNode(true));
    fields.push(fields.at(-1).nextElementSibling);
  }
  for (const spare of fields.splice(conditions.length + 1)) spare.remove();
  fields.forEach((label, place) => (label.querySelector("input").value = conditions[place] ?? ""));
}

// Without a form, the filters are cleared.
export function withFilters(options, form) {
  const changed = new URLSearchParams([...options].filter(([name]) => ![...FILTERS, "page"].includes(name)));
  for (const [name, value] of form ? new FormData(form) : []) if (value.trim()) changed.append(name, value.trim());
  return changed;
}
