import js from "@eslint/js";

export default [
    js.configs.recommended,
    {
        rules: {
            "no-undef": "off", // tsc knows the globals
            eqeqeq: ["error", "smart"],
            "no-eval": "error",
            "no-var": "error",
            "prefer-const": "error",
            // Users' text must stay text.
            "no-restricted-properties": [
                "error",
                { property: "innerHTML" },
                { property: "outerHTML" },
                { property: "insertAdjacentHTML" },
            ],
        },
    },
];
