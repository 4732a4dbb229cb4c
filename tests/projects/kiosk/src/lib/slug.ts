export const slug = (title: string) => title.toLowerCase().replaceAll(" ", "-");
