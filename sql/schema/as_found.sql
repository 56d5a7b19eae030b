-- Before the store is copied and the copy vouched for: a store that is not where it belongs has gone back in time.
SELECT taskwell.rewind('it is not the database that it was migrated in', NULL) FROM taskwell.store s
 WHERE s.rewound_by IS NULL AND (s.timeline <> taskwell.timeline() OR taskwell.proof_of_rewind(s, '{}') IS NOT NULL);
