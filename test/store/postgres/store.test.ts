import { describe } from 'vitest';
import { hasPostgres, usePostgres } from '../../support/postgres.ts';
import { storeContract } from '../contract.ts';
import { storeModel } from '../model.ts';

describe.runIf(hasPostgres)('on PostgreSQL', () => {
  const { newJob } = usePostgres();
  storeContract(newJob);
  storeModel(newJob);
});
