"use strict";

// The routes are called under this page's own path, so that a proxy may add a prefix.
const service = location.origin + location.pathname.replace(/\/docs$/, "");

fetch(`${service}/openapi.json`)
  .then((response) => response.json())
  .then((spec) =>
    SwaggerUIBundle({
      spec: { ...spec, servers: [{ url: service }] },
      dom_id: "#reference",
      deepLinking: true,
      defaultModelsExpandDepth: 0,
      // The default sends this service's address to a validator on the internet.
      validatorUrl: null,
    }),
  );
