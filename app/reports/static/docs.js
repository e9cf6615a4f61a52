"use strict";

SwaggerUIBundle({
  url: `${location.origin}/openapi.json`,
  dom_id: "#reference",
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  // The default sends this service's address to a validator on the internet.
  validatorUrl: null,
});
